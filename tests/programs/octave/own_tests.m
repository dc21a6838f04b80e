% Runs the tests that come with Octave, in the folder that the argument names, and prints how many of
% each file passed.
folder = argv (){1};
if (strcmp (folder, "fixed"))
  files = glob (fullfile (__octave_config_info__ ("octtestsdir"), folder, "*.tst"));
else
  files = glob (fullfile (__octave_config_info__ ("fcnfiledir"), folder, "*.m"));
end
log = fopen ("log.txt", "w");
for i = 1:numel (files)
  [passed, count] = test (files{i}, "quiet", log);
  printf ("\nresult %s %d of %d\n", files{i}, passed, count);
end
