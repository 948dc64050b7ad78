libmuster_a_SOURCES += \
	topo/deal.c topo/split.c topo/table.h \
	topo/devices.c topo/probe.c topo/recorded.c topo/devices.h \
	topo/export.c topo/grant.c topo/map.c topo/mems.c topo/pin.c topo/seating.h \
	topo/indexes.c topo/indexes.h \
	topo/offer.c topo/offer.h \
	topo/picture.h topo/scene.c topo/scene.h topo/svg.c topo/terminal.c \
	topo/placement.c topo/placement.h \
	topo/quota.c topo/quota.h \
	topo/topology.c topo/topology.h \
	topo/wish.c topo/wish.h

unit_tests += \
	tests/unit/grant_test \
	tests/unit/picture_test \
	tests/unit/placement_random_test \
	tests/unit/placement_test \
	tests/unit/probe_test \
	tests/unit/wish_test

EXTRA_DIST += docs/placement.md tests/topologies tests/unit/trial.h
