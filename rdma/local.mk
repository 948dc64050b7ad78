libmuster_a_SOURCES += \
	rdma/adapters.c rdma/adapters.h \
	rdma/allowance.c rdma/allowance.h \
	rdma/capacity.c rdma/capacity.h \
	rdma/claims.c rdma/claims.h \
	rdma/endpoints.c rdma/endpoints.h \
	rdma/fabric.c rdma/fabric.h \
	rdma/interfaces.c rdma/interfaces.h \
	rdma/network.c rdma/network.h \
	rdma/rails.c rdma/rails.h \
	rdma/registration.c rdma/registration.h \
	rdma/table.c rdma/table.h \
	rdma/verbs.c rdma/verbs.h \
	rdma/windows.c rdma/windows.h

unit_tests += \
	tests/unit/network_test \
	tests/unit/registration_test \
	tests/unit/table_test \
	tests/unit/windows_test
