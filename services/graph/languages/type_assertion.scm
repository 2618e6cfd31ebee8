; `<T>value`, which the TSX grammar lacks.
(type_assertion (type_arguments (_) @type)) @expr.cast
