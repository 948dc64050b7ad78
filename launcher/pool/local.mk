libmuster_a_SOURCES += \
	launcher/pool/bequest.c launcher/pool/bequest.h \
	launcher/pool/canvass.c launcher/pool/canvass.h \
	launcher/pool/clusters.c launcher/pool/clusters.h \
	launcher/pool/hold.c launcher/pool/hold.h \
	launcher/pool/surroundings.c launcher/pool/surroundings.h \
	launcher/pool/protocol.h

more_tests += tests/pool_run.bats tests/clusters.bats tests/clusters_storm.bats
EXTRA_DIST += tests/storm
