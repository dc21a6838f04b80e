function spin (seconds)
  stop = cputime () + seconds;
  while (cputime () < stop)
    for i = 1:2000
      x = sqrt (i) * exp (-i) + sin (i) * cos (i) + tan (i) * log (i);  # the hot line
    end
  end
end
