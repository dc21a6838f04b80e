a = rand (1000);
for i = 1:10
  b = a * a;
end
