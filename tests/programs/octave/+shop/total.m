function total ()
  spin (0.1);
end
