EXTRA_PROGRAMS += bench/simulate bench/delay
bench_simulate_SOURCES = bench/simulate.c bench/simulation.c bench/simulation.h
bench_delay_SOURCES = bench/delay.c

EXTRA_DIST += bench/run bench/rows.bash bench/measure.bash bench/with-delay bench/programs

.PHONY: bench
bench: muster$(EXEEXT) bench/simulate$(EXEEXT) bench/delay$(EXEEXT)
	MUSTER_BUILD='$(abs_builddir)' $(srcdir)/bench/run

mostlyclean-local:
	rm -f bench/simulate$(EXEEXT) bench/delay$(EXEEXT)
