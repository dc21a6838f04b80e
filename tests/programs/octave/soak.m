# soak.m SECONDS: functions and a plugin that come and go, errors, children, BLAS and Java.
1;

function result = fail_in (depth)
  if (depth == 0)
    error ("as planned");
  end
  result = cellfun (@fail_in, {depth - 1});
end

function total = tour ()
  total = 0;
  for i = 1:100
    eval (sprintf ("function y = fleeting (x), y = sum (sqrt (1:x)) + %d; end", i));
    total += feval ("fleeting", 100);
    clear -f fleeting;
    try
      fail_in (mod (i, 10));
    catch failure
      total += numel (failure.message);
    end
  end
  relay ("pi");
  clear relay;
  total += system ("exit 3") + quad (@(x) x ^ 2, 0, 3) + trace (ones (200) * ones (200));
  if (usejava ("jvm"))
    for i = 1:100
      total += javaObject ("java.math.BigInteger", "7").pow (5000).bitLength ();
    end
    javaMethod ("gc", "java.lang.System");
  end
end

stop = time () + str2double (argv (){end});
first = tour ();
while (time () < stop)
  assert (tour (), first);
end
printf ("%.6f\n", first);
