function u = relax(u, steps)
  for step = 1:steps
    old = u;
    for i = 2:numel(u) - 1
      u(i) = (old(i - 1) + old(i + 1)) / 2;
    end
  end
end
