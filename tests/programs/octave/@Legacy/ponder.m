function ponder (self)
  spin (0.1);
end
