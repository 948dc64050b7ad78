libmuster_a_SOURCES += \
	launcher/dialect/poe/partition.c launcher/dialect/poe/partition.h \
	launcher/dialect/poe/poe.c \
	launcher/dialect/poe/settings.c launcher/dialect/poe/settings.h

dist_man_MANS += man/muster-poe.1
more_tests += tests/poe.bats
