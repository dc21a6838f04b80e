#include <octave/oct.h>

DEFUN_DLD(harmonic, args, , "harmonic (n)") {
    if (args.length() != 1)
        print_usage();
    double sum = 0;
    for (long i = args(0).long_value(); i > 0; i--)
        sum += 1.0 / i;
    return ovl(sum);
}
