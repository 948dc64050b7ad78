libmuster_a_SOURCES += \
	topo/placement.c topo/placement.h \
	topo/topology.c topo/topology.h
