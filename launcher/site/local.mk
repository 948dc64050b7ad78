site_libs += $(SODIUM_LIBS)
