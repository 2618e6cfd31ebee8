; What C and C++ have in common. The `read` roles are in cpp_declarations.py.

(function_definition) @read.definition
[(declaration) (field_declaration)] @read.declaration
(parameter_declaration) @read.parameter
(type_definition) @read.typedef
(type_descriptor) @read.type
[(struct_specifier) (union_specifier) (enum_specifier)] @read.record

(preproc_include) @read.include
((preproc_function_def name: (_) @name value: (_)? @body) @define.function (#set! global))
((preproc_function_def) @mark.flag (#set! flag "internal"))
(preproc_params (identifier) @bind.parameter)
((preproc_def name: (_) @name value: (_)) @bind.variable (#set! global))
((preproc_def) @mark.flag (#set! flag "internal"))
(preproc_def name: (_) @use.label)
[(preproc_function_def value: (_) @mark.code) (preproc_def value: (_) @mark.code)]

[(compound_statement) (for_statement) (if_statement) (while_statement) (switch_statement)] @scope.block
(comment) @use.comment
[(identifier) (type_identifier)] @use.name

(call_expression function: (_) @function arguments: (_) @arguments) @expr.call
((field_expression argument: (_) @value operator: "->" @expr.await) (#set! name "operator->"))
(field_expression operator: "->" @object field: (field_identifier) @name) @expr.member
(field_expression argument: (_) @object operator: "." field: (field_identifier) @name) @expr.member
((pointer_expression operator: "*" argument: (_) @value) @expr.await (#set! name "operator*"))
((pointer_expression operator: "&" argument: (_) @value) @expr.sequence (#set! type "$Pointer"))
(subscript_expression argument: (_) @object) @expr.index
[(cast_expression type: (_) @type) (compound_literal_expression type: (_) @type)] @expr.cast
[(parenthesized_expression (_) @value .) (assignment_expression left: (_) @value) (update_expression argument: (_) @value)] @expr.same
(binary_expression left: (_) @value operator: ["+" "-"]) @expr.same
(conditional_expression consequence: (_) @value alternative: (_) @value) @expr.union
