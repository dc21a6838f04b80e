1;
spin (0.1);  # in the sourced file
