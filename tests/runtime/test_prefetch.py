import numpy as np

from skstp.runtime.jit import kernel
from skstp.runtime.prefetch import prefetch


def test_a_hint_is_one_instruction_that_changes_nothing_even_outside_the_array():
    @kernel
    def read(values, hinted):
        prefetch(values, hinted)
        return values[2]

    values = np.arange(5)
    assert [read(values, hinted) for hinted in (2, -1, 2**40)] == [2, 2, 2]
    assert values.tolist() == [0, 1, 2, 3, 4]
    assert "call void @llvm.prefetch" in read.inspect_llvm(read.signatures[0])
