% Heat in a rod: its middle after a while, and the rate of its slowest mode.
n = 1000;
rates = eig(toeplitz([2, -1, zeros(1, n - 2)]));
u = relax([100, zeros(1, 399)], 1000);
printf("%.3f %.3g\n", u(40), rates(1));
