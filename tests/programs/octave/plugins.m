cellfun (@(name) relay (name), {"outer"});
mex_relay ("outer");
a = rand (300);
stop = cputime () + 0.3;
while (cputime () < stop)
  b = a * a;
end
