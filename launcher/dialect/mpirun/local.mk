libmuster_a_SOURCES += \
	launcher/dialect/mpirun/berths.c launcher/dialect/mpirun/call.h \
	launcher/dialect/mpirun/command.c launcher/dialect/mpirun/mapping.c \
	launcher/dialect/mpirun/phrases.c launcher/dialect/mpirun/streams.c \
	launcher/dialect/mpirun/holding.c launcher/dialect/mpirun/holding.h \
	launcher/dialect/mpirun/library.c launcher/dialect/mpirun/library.h \
	launcher/dialect/mpirun/rsh.c \
	launcher/dialect/mpirun/stock.c launcher/dialect/mpirun/stock.h

dist_man_MANS += man/muster-mpirun.1
more_tests += tests/mpirun.bats tests/mpirun_compare.bats tests/mpirun_pool.bats \
	tests/mpirun_slurm.bats
EXTRA_DIST += tests/mpirun.bash
