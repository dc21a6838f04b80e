# Measurements. Each script in bench/ prints its figures, and fails if one misses its target.

.PHONY: bench types

BENCHMARKS := $(sort $(wildcard bench/*.py))
BENCH_IMPORTS := bench/support:tests/scenarios

bench: all ## Measure speed and size, on a quiet machine; K=word picks scripts by name
	@status=0; for script in $(BENCHMARKS); do \
	    case $$script in *$(K)*) echo $$script; \
	        STRATA=$(abspath $(BUILD)/bin/strata) PYTHONPATH=$(BENCH_IMPORTS) \
	            $(PYTHON) $$script || status=1;; \
	    esac; done; exit $$status

lint: types

types:
	MYPYPATH=$(BENCH_IMPORTS) $(PYTHON) -m mypy --strict --allow-untyped-calls \
	    --cache-dir $(BUILD)/mypy $(BENCHMARKS)
