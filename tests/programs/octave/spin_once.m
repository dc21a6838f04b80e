function x = spin_once (x)
  spin (0.005);
end
