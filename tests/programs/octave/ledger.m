% Makes calls of every kind, and prints how many Octave's own profiler saw of each.
1;

function y = fib (n)
  if (n < 2)
    y = n;
  else
    y = fib (n - 1) + fib (n - 2);
  end
end

function fails ()
  error ("as planned");
end

function y = double_it (x)
  y = 2 * abs (x);
end

function business ()
  fib (12); % the first call
  for i = 1:30
    try
      fails ();
    catch
    end
  end
  cellfun (@double_it, num2cell (1:25));
  arrayfun (@(x) numel (num2str (x)), 1:5);
  strjoin (strsplit ("a b c"), "+");
  relay ("rand");
  relay ("rand");
  mex_relay ("rand");
  eval ("fib (3);");
end

% `profile off`, or even `false`, would make calls of its own.
profile clear;
__profiler_enable__ (true);
business ();
__profiler_enable__ (0);
rows = profile ("info").FunctionTable;
for i = 1:numel (rows)
  printf ("%s %d\n", rows(i).FunctionName, rows(i).NumCalls);
end
