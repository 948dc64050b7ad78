libmuster_a_SOURCES += \
	rdma/fabric.c rdma/fabric.h \
	rdma/interfaces.c rdma/interfaces.h
