set_tests_properties(corpus PROPERTIES SKIP_REGULAR_EXPRESSION "TENON_CORPUS names no folder"
                                       TIMEOUT 3600)
