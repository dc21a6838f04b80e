1;

function doomed ()
  unwind_protect
    error ("as planned");
  unwind_protect_cleanup
    tidy_up ();
  end_unwind_protect
end

function tidy_up ()
  spin (0.002);
end

for i = 1:50
  try
    cellfun (@(x) doomed (), {1});
  end
end
outer ();

# Functions come and go, and take each other's addresses.
for i = 1:40
  name = {"red", "blue"}{mod(i, 2) + 1};
  eval (sprintf ("function %s (), %s_work (); end", name, name));
  eval (sprintf ("function %s_work (), spin (0.005); end", name));
  feval (name);
  clear ("-f", name, [name "_work"]);
end
