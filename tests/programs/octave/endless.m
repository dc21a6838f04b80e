function endless ()
  spin (0.1);
  disp ("under way");
  fflush (stdout);
  spin (Inf);
end
