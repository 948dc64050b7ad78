libmuster_a_SOURCES += \
	rdma/adapters.c rdma/adapters.h \
	rdma/allowance.c rdma/allowance.h \
	rdma/capacity.c rdma/capacity.h \
	rdma/fabric.c rdma/fabric.h \
	rdma/interfaces.c rdma/interfaces.h \
	rdma/registration.c rdma/registration.h \
	rdma/verbs.c rdma/verbs.h

unit_tests += \
	tests/unit/registration_test
