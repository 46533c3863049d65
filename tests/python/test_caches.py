import tenon


def compile_softmax():
    builder = tenon.Builder()
    builder.softmax(builder.input(tenon.DataType.f32, [4, 8]))
    tenon.partition(builder.finish())[0].compile()


def test_caches_can_be_read_bounded_and_cleared():
    compile_softmax()
    assert tenon.cache_usage().kernels > 0
    tenon.clear_caches()
    assert tenon.cache_usage().kernels == 0

    defaults = tenon.cache_limits()
    tenon.set_cache_limits(kernels=0)
    try:
        compile_softmax()
        assert tenon.cache_usage().kernels == 0
        assert tenon.cache_limits().scratch == defaults.scratch
    finally:
        tenon.set_cache_limits(kernels=defaults.kernels)
