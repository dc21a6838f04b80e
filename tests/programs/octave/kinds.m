outer ();
advance (Counter ());
ponder (Legacy ());
nameless = @() spin (0.1);  # defines the anonymous function
nameless ();
eval ("1;\n2;\n3;\nspin (0.1);");  # evaluates a string
