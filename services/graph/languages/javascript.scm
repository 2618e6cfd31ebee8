(function_declaration name: (_) @name body: (_) @body) @define.function
(generator_function_declaration name: (_) @name body: (_) @body) @define.function
(method_definition name: [(property_identifier) (private_property_identifier) (computed_property_name)] @name body: (_) @body) @define.function
(method_definition name: (string (string_fragment) @name) body: (_) @body) @define.function
([(function_expression name: (_)? @name body: (_) @body) (generator_function name: (_)? @name body: (_) @body)]
  @define.function (#set! expression))
((arrow_function body: (_) @body @result) @define.function (#set! closure))
(class_heritage (_) @bind.base)

(formal_parameters [(identifier) (object_pattern) (array_pattern)] @bind.parameter)
(formal_parameters (assignment_pattern left: (_) @name right: (_) @value) @bind.parameter)
(formal_parameters (rest_pattern (_) @name) @bind.parameter (#set! variadic "Array"))

(field_definition property: (_) @name value: (_)? @value) @bind.variable
(lexical_declaration (variable_declarator name: (_) @name value: (_)? @value) @bind.variable)
(variable_declaration (variable_declarator name: (_) @name value: (_)? @value) @bind.variable (#set! hoist))

(call_expression function: (_) @function arguments: (_) @arguments) @expr.call
((new_expression constructor: (_) @function arguments: (_)? @arguments) @expr.call (#set! new))
(arguments (this)) @use.telling
