package hosts

import "sync"

// What the clients' parsers demand, by the library that each is built on.

const (
	endpoints     = " authorization_endpoint,token_endpoint:url! "
	resourceLists = " scopes_supported,bearer_methods_supported,resource_signing_alg_values_supported," +
		"authorization_details_types_supported,dpop_signing_alg_values_supported:strings "
	resourceFlags = " tls_client_certificate_bound_access_tokens,dpop_bound_access_tokens_required"
	serverLists   = " scopes_supported,response_types_supported,response_modes_supported,grant_types_supported,code_challenge_methods_supported," +
		"token_endpoint_auth_methods_supported,token_endpoint_auth_signing_alg_values_supported:strings "
	oauthLists = " revocation_endpoint_auth_methods_supported,revocation_endpoint_auth_signing_alg_values_supported," +
		"introspection_endpoint_auth_methods_supported,introspection_endpoint_auth_signing_alg_values_supported:strings "
	clientTexts = " client_secret,client_name,scope,software_id,software_version,token_endpoint_auth_method:string grant_types,response_types,contacts:strings "
	greeting    = " protocolVersion:string! capabilities,serverInfo:object! serverInfo.name,version:string! serverInfo.title:string instructions:string "
	features    = " capabilities.tools,resources,prompts,logging,completions,experimental:object "
	toolList    = " tools:list! tools.*.name:string! tools.*.title,description:string tools.*.annotations,_meta:object tools.*.annotations.title:string nextCursor:string "
	toolHints   = " tools.*.annotations.readOnlyHint,destructiveHint,idempotentHint,openWorldHint"
	content     = " content:list content.*.type:=text|image|audio|resource|resource_link! content.*.text:string content.*.annotations:object "
)

func endpointsShape() Shape { return shape("issuer:string!" + endpoints) }

func zodShapes() Shapes {
	server := "issuer:string! response_types_supported:strings! registration_endpoint:url client_id_metadata_document_supported:boolean" + endpoints + serverLists
	return Shapes{
		Resource: shape("resource:url! authorization_servers:urls jwks_uri,resource_policy_uri,resource_tos_uri:url resource_name,resource_documentation:string" +
			resourceLists + resourceFlags + ":boolean"),
		Server: shape(server + oauthLists + "service_documentation,revocation_endpoint:url introspection_endpoint:string"),
		OpenID: shape(server + "jwks_uri:url! subject_types_supported,id_token_signing_alg_values_supported:strings! userinfo_endpoint,op_policy_uri,op_tos_uri:url " +
			"acr_values_supported,claims_supported,claim_types_supported,ui_locales_supported:strings service_documentation:string " +
			"claims_parameter_supported,request_parameter_supported,request_uri_parameter_supported:boolean"),
		Client: shape("client_id:string! redirect_uris:urls! client_uri,jwks_uri:url logo_uri,tos_uri:url-or-empty policy_uri,software_statement:string " +
			"client_id_issued_at,client_secret_expires_at:number" + clientTexts),
		Token:      shape("token_type:string! id_token,scope,refresh_token:string expires_in:number-or-text?"),
		Initialize: shape(greeting + features + "capabilities.tools.listChanged:boolean capabilities.resources.listChanged,subscribe:boolean _meta:object"),
		Tools: shape(toolList + toolHints + ":boolean tools.*.inputSchema:object! tools.*.inputSchema.type:=object! tools.*.inputSchema.properties:object " +
			"tools.*.inputSchema.properties.*:object tools.*.inputSchema.required:strings tools.*.outputSchema:object tools.*.outputSchema.type:=object! tools.*.icons:list"),
		Result: shape(content + "structuredContent,_meta:object isError:boolean"),
	}
}

func pydanticShapes() Shapes {
	server := nullable("issuer:url! registration_endpoint,service_documentation,op_policy_uri,op_tos_uri,revocation_endpoint,introspection_endpoint:url " +
		"ui_locales_supported:strings client_id_metadata_document_supported:boolean-or-text" + endpoints + serverLists + oauthLists)
	server = append(server, shape("response_types_supported:strings")...)
	return Shapes{
		Resource: nullable("resource:url! authorization_servers:urls! jwks_uri,resource_documentation,resource_policy_uri,resource_tos_uri:url resource_name:string" +
			resourceLists + resourceFlags + ":boolean-or-text"),
		Server: server, OpenID: server,
		Client: append(shape("redirect_uris:filled! grant_types,response_types:strings"),
			nullable("client_id:string redirect_uris:urls client_uri,logo_uri,tos_uri,policy_uri,jwks_uri:url-or-empty client_id_issued_at,client_secret_expires_at:integer-or-text "+
				"token_endpoint_auth_method:=none|client_secret_post|client_secret_basic|private_key_jwt"+clientTexts)...),
		Token:      shape("token_type:=Bearer expires_in:integer-or-text? scope,refresh_token:string?"),
		Initialize: nullable(greeting + features),
		Tools:      nullable(toolList + toolHints + ":boolean-or-text tools.*.inputSchema:object! tools.*.outputSchema:object"),
		Result:     append(nullable("content:list!"+content+"structuredContent:object"), shape("isError:boolean-or-text")...),
	}
}

func goShapes() Shapes {
	server := nullable("issuer:string! registration_endpoint,jwks_uri,service_documentation,revocation_endpoint,introspection_endpoint:string " +
		"client_id_metadata_document_supported,authorization_response_iss_parameter_supported:boolean" + endpoints + serverLists + oauthLists)
	return Shapes{
		Resource: nullable("resource:string! authorization_servers:strings jwks_uri,resource_name,resource_documentation:string" + resourceLists + resourceFlags + ":boolean"),
		Server:   server, OpenID: server,
		Client:     nullable("client_id:string! redirect_uris:strings client_uri,logo_uri:string client_id_issued_at,client_secret_expires_at:integer" + clientTexts),
		Token:      nullable("token_type,refresh_token:string expires_in:integer-or-text"),
		Initialize: nullable("protocolVersion:string! capabilities,serverInfo:object serverInfo.name,version:string instructions:string" + features),
		Tools:      nullable(toolList + toolHints + ":boolean"),
		Result:     nullable(content + "isError:boolean"),
	}
}

func serdeShapes() Shapes {
	server := nullable("issuer,registration_endpoint,jwks_uri:string scopes_supported,response_types_supported,code_challenge_methods_supported:strings" + endpoints)
	return Shapes{
		Resource: nullable("resource:string! authorization_servers,scopes_supported:strings"),
		Server:   server, OpenID: server,
		Client:     nullable("client_id:string! redirect_uris:strings! client_secret,client_name:string"),
		Token:      nullable("token_type:string! expires_in:integer scope,refresh_token:string"),
		Initialize: nullable(greeting + features),
		Tools:      nullable(toolList + toolHints + ":boolean tools.*.inputSchema:object! tools.*.outputSchema:object"),
		Result:     nullable(content + "isError:boolean"),
	}
}

var strictest = sync.OnceValue(zodShapes)
