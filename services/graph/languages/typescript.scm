; Definitions

([(function_declaration name: (_) @name return_type: (_)? @type body: (_) @body)
  (generator_function_declaration name: (_) @name return_type: (_)? @type body: (_) @body)
  (function_signature name: (_) @name return_type: (_)? @type)] @define.function)
(method_definition name: (string (string_fragment) @name) return_type: (_)? @type body: (_) @body) @define.function
(method_definition name: (_) @name return_type: (_)? @type body: (_) @body) @define.function
[(method_signature name: (_) @name return_type: (_)? @type)
  (abstract_method_signature name: (_) @name return_type: (_)? @type)] @define.function
([(function_expression name: (_)? @name return_type: (_)? @type body: (_) @body)
  (generator_function name: (_)? @name return_type: (_)? @type body: (_) @body)] @define.function (#set! expression))
((arrow_function return_type: (_)? @type body: (_) @body @result) @define.function (#set! closure))
([(function_type return_type: (_) @type) (constructor_type type: (_) @type)] @define.function (#set! closure))
((call_signature return_type: (_)? @type) @define.function (#set! name "()") (#set! hidden))
((construct_signature type: (_)? @type) @define.function (#set! name "new") (#set! hidden))
((index_signature type: (_) @type) @define.function (#set! name "[]") (#set! hidden))
([(method_signature "get") (abstract_method_signature "get")] @mark.flag (#set! flag "property"))
([(method_signature "set") (abstract_method_signature "set")] @mark.flag (#set! flag "setter"))
(class_body (decorator) @bind.decorator)

(abstract_class_declaration name: (_) @name body: (_) @body) @define.class
(enum_declaration name: (_) @name body: (_) @body) @define.class
(interface_declaration name: (_) @name body: (_) @body) @define.interface
(type_alias_declaration name: (_) @name value: (object_type) @body) @define.record
(type_alias_declaration value: (object_type) @mark.inline)
(type_alias_declaration name: (_) @name value: (_) @type) @define.type
(object_type) @define.interface
[(internal_module name: (_) @name body: (_) @body) (module name: (identifier) @name body: (_) @body)] @define.namespace
[(object_type) (function_type) (constructor_type)] @expr.definition

(type_parameter name: (_) @name constraint: (constraint (_) @type)) @bind.generic
(type_parameter name: (_) @name value: (default_type (_) @type)?) @bind.generic
(extends_clause value: (_) @value !type_arguments) @bind.base
(extends_clause type_arguments: (_)) @bind.base
(implements_clause (_) @bind.base)
(extends_type_clause type: (_) @bind.base)

((required_parameter pattern: (this) type: (_) @type) @bind.variable (#set! name "this"))
(formal_parameters (required_parameter pattern: (rest_pattern (_) @name) type: (_)? @type) @bind.parameter (#set! variadic "Array"))
(required_parameter pattern: [(identifier) (object_pattern) (array_pattern)] @name type: (_)? @type value: (_)? @value) @bind.parameter
((optional_parameter pattern: (_) @name type: (_)? @type value: (_)? @value) @bind.parameter (#set! optional))
([(required_parameter [(accessibility_modifier) "readonly"] pattern: (_) @name type: (_)? @type value: (_)? @value)
  (optional_parameter [(accessibility_modifier) "readonly"] pattern: (_) @name type: (_)? @type)] @bind.variable (#set! field))

; Variables

(public_field_definition name: (_) @name type: (_)? @type value: (_)? @value) @bind.variable
(property_signature name: [(property_identifier) @name (string (string_fragment) @name)] type: (_)? @type) @bind.variable
(enum_body name: (_) @name @bind.variable)
(enum_assignment name: (_) @name) @bind.variable
(lexical_declaration (variable_declarator name: (_) @name type: (_)? @type value: (_)? @value) @bind.variable)
(variable_declaration (variable_declarator name: (_) @name type: (_)? @type value: (_)? @value) @bind.variable (#set! hoist))

; Imports and exports

(import_require_clause (identifier) @alias source: (string (string_fragment) @module)) @bind.import
((import_alias . (identifier) @name (_) @value) @bind.variable (#set! renames))
((export_statement "=" . (_) @value) @bind.variable (#set! name "exports") (#set! export "="))
(export_statement (ambient_declaration [(_ name: (_)) @mark.exported (_ (variable_declarator) @mark.exported)]))

; Expressions

(type_identifier) @use.name

(call_expression function: (_) @function type_arguments: (_)? @types arguments: (_) @arguments) @expr.call
((new_expression constructor: (_) @function type_arguments: (_)? @types arguments: (_)? @arguments) @expr.call (#set! new))
(as_expression . (_) @value "const") @expr.same
(as_expression . (_) @value (_) @type .) @expr.cast
; The grammar reads `a + b!` as `(a + b)!`.
(non_null_expression [(binary_expression right: (_) @value) (unary_expression argument: (_) @value)]) @expr.same
[(satisfies_expression . (_) @value) (non_null_expression (_) @value) (instantiation_expression . (_) @value)] @expr.same

[(type_predicate_annotation (type_predicate type: (_) @value)) (type_predicate type: (_) @value)] @expr.same
[(type_annotation (_) @value) (parenthesized_type (_) @value) (readonly_type (_) @value) (optional_type (_) @value)] @expr.same
(tuple_type [(required_parameter type: (_) @value) (optional_parameter type: (_) @value)] @expr.same)
([(type_predicate_annotation) (type_predicate)] @mark.flag (#set! flag "guard"))
(nested_type_identifier module: (_) @object name: (_) @name) @expr.member
(nested_identifier object: (_) @object property: (_) @name) @expr.member
(generic_type name: (_) @object type_arguments: (_) @arguments) @expr.index
(extends_clause value: (_) @object type_arguments: (_) @arguments) @expr.index
[(union_type) (intersection_type)] @expr.union
(conditional_type consequence: (_) @value alternative: (_) @value) @expr.union
((array_type (_) @value) @expr.sequence (#set! type "Array"))
((tuple_type) @expr.sequence (#set! type "$Tuple"))
(rest_type (_) @value) @expr.spread
(lookup_type . (_) @type (literal_type (string (string_fragment) @name))) @expr.lookup
(lookup_type . (_) @value (predefined_type)) @expr.spread
(type_query (_) @value) @expr.typeof
(this_type) @expr.self
