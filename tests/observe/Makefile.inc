unit_tests_SOURCES += tests/observe/observe_test.cpp tests/observe/settings_test.cpp

EXTRA_DIST += tests/observe
