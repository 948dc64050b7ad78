TEST_LIBS = $(CMOCKA_LIBS)
EXTRA_DIST += tests/unit/unit.h

if HAVE_CMOCKA
check_PROGRAMS = $(unit_tests)
endif
