function nest ()
  function chick ()
    spin (0.1);  # in the nested function
  end

  chick ();
  handle = @chick;
  handle ();
end
