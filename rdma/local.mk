libmuster_a_SOURCES += \
	rdma/adapters.c rdma/adapters.h \
	rdma/allowance.c rdma/allowance.h \
	rdma/budget.c rdma/budget.h \
	rdma/capacity.c rdma/capacity.h \
	rdma/claims.c rdma/claims.h \
	rdma/endpoints.c rdma/endpoints.h \
	rdma/fabric.c rdma/fabric.h \
	rdma/interfaces.c rdma/interfaces.h \
	rdma/network.c rdma/network.h \
	rdma/rails.c rdma/rails.h \
	rdma/registration.c rdma/registration.h \
	rdma/steering.c rdma/steering.h \
	rdma/table.c rdma/table.h \
	rdma/verbs.c rdma/verbs.h \
	rdma/windows.c rdma/windows.h

dist_man_MANS += man/muster-net.1

unit_tests += \
	tests/unit/budget_test \
	tests/unit/network_test \
	tests/unit/registration_test \
	tests/unit/steering_test \
	tests/unit/table_test \
	tests/unit/windows_test

# For the system tests.
net_programs = examples/ring_ip examples/ring_verbs tests/programs/register
EXTRA_PROGRAMS += $(net_programs)
check_DATA = $(net_programs)
CLEANFILES += $(net_programs)
examples_ring_ip_LDADD = $(JANSSON_LIBS)
examples_ring_verbs_LDADD = -libverbs $(JANSSON_LIBS)
tests_programs_register_LDADD = -libverbs

EXTRA_DIST += examples/ring.h  tests/unit/made_node.h
