"""The product of a sparse matrix and a dense one, with fewer trips to memory than scipy makes."""

import numpy as np
from scipy import sparse

from simrec.core.arrays import Floats, Ints, kernel

_STRIP = 512  # columns; a strip of a wide table stays in the cache while all rows read from it


def sparse_product(matrix: sparse.csr_array, table: Floats) -> Floats:
    """Return matrix @ table, as float32."""
    assert matrix.shape[1] == len(table)  # the kernel checks no index
    weights = matrix.data.astype(np.float32, copy=False)
    return _product(matrix.indptr, matrix.indices, weights, np.ascontiguousarray(table, np.float32))


@kernel
def _product(starts: Ints, columns: Ints, weights: Floats, table: Floats) -> Floats:
    """Return the product of a CSR matrix and a table. The table's rows are added in fours, which saves writes."""
    width = table.shape[1]
    product = np.zeros((len(starts) - 1, width), np.float32)
    for left in range(0, width, _STRIP):
        # Unsigned indices spare numba a check for negative ones, which would keep the loops from vectorising.
        strip = range(np.uint64(left), np.uint64(min(left + _STRIP, width)))
        for row in range(len(product)):
            entry = np.uint64(starts[row])
            end = np.uint64(starts[row + 1])
            while entry + np.uint64(4) <= end:
                a = np.uint64(columns[entry])
                b = np.uint64(columns[entry + np.uint64(1)])
                c = np.uint64(columns[entry + np.uint64(2)])
                d = np.uint64(columns[entry + np.uint64(3)])
                of_a = weights[entry]
                of_b = weights[entry + np.uint64(1)]
                of_c = weights[entry + np.uint64(2)]
                of_d = weights[entry + np.uint64(3)]
                for column in strip:
                    first_two = of_a * table[a, column] + of_b * table[b, column]
                    product[row, column] += first_two + of_c * table[c, column] + of_d * table[d, column]
                entry += np.uint64(4)
            for rest in range(entry, end):
                source = np.uint64(columns[rest])
                weight = weights[rest]
                for column in strip:
                    product[row, column] += weight * table[source, column]
    return product
