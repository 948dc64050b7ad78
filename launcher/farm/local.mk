libmuster_a_SOURCES += \
	launcher/farm/agenda.c launcher/farm/agenda.h \
	launcher/farm/archive.c launcher/farm/archive.h \
	launcher/farm/attempt.c launcher/farm/attempt.h \
	launcher/farm/command.c \
	launcher/farm/farm.c launcher/farm/farm.h \
	launcher/farm/fleet.c launcher/farm/fleet.h \
	launcher/farm/hand.c launcher/farm/hand.h \
	launcher/farm/line.c launcher/farm/line.h \
	launcher/farm/list.c launcher/farm/list.h \
	launcher/farm/logbook.c launcher/farm/logbook.h \
	launcher/farm/printer.c launcher/farm/printer.h \
	launcher/farm/protocol.h \
	launcher/farm/recipe.c launcher/farm/recipe.h \
	launcher/farm/score.c launcher/farm/score.h \
	launcher/farm/seats.c launcher/farm/seats.h \
	launcher/farm/spool.c launcher/farm/spool.h \
	launcher/farm/venue.c launcher/farm/venue.h \
	launcher/farm/words.c launcher/farm/words.h \
	launcher/farm/worker.c launcher/farm/worker.h

dist_man_MANS += man/muster-farm.1
more_tests += tests/farm.bats tests/farm_hosts.bats tests/farm_pool.bats
EXTRA_DIST += tests/farm.bash tests/records bench/farm.bash

unit_tests += tests/unit/farm_test
tests_unit_farm_test_SOURCES = tests/unit/farm_test.c
