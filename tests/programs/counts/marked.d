import core.time : MonoTime, msecs;
import strata;

__gshared ulong sink;

void work(string where)()
{
    pragma(inline, false);
    for (auto end = MonoTime.currTime + 150.msecs; MonoTime.currTime < end;)
        foreach (i; 0 .. 10_000)
            sink = sink * 31 + where.length;
}

void main()
{
    work!"before"();
    strata_start();
    strata_new_part("from D");
    work!"between"();
    strata_stop();
    work!"after"();
}
