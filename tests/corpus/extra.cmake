# The reference's arrays are large, and huge pages save it many page faults.
set_tests_properties(corpus PROPERTIES SKIP_REGULAR_EXPRESSION "TENON_CORPUS names no folder"
                                       TIMEOUT 3600 ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.hugetlb=1)
