"""Finding neighbours, exactly and without a matrix of all distances."""
