libmuster_a_SOURCES += \
	rdma/adapters.c rdma/adapters.h \
	rdma/fabric.c rdma/fabric.h \
	rdma/interfaces.c rdma/interfaces.h \
	rdma/verbs.c rdma/verbs.h
