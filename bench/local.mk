EXTRA_PROGRAMS += bench/simulate bench/delay bench/flood
bench_simulate_SOURCES = bench/simulate.c bench/simulation.c bench/simulation.h
bench_delay_SOURCES = bench/delay.c
bench_flood_SOURCES = bench/flood.c

EXTRA_DIST += bench/run bench/rows.bash bench/site.bash bench/measure.bash \
	bench/with-delay bench/programs

.PHONY: bench
bench: all
	MUSTER_BUILD='$(abs_builddir)' $(srcdir)/bench/run

mostlyclean-local:
	rm -f $(EXTRA_PROGRAMS)
EXTRA_DIST += bench/growth.bash
