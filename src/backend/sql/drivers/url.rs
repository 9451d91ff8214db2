//! Parses the URL of a database server into connection parameters.

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::driver::{DriverError, DriverResult};
use super::parameters::{ConnectionParameters, ParameterDefinition};

/// Stores the percent-decoded components as `user`, `password`, `host`, `port` and `path_name`. The
/// hosts and the ports are comma-separated lists. A query parameter overrides a component.
pub fn parse_url(
    url: &str,
    path_name: &'static str,
    definitions: &'static [ParameterDefinition],
) -> DriverResult<ConnectionParameters> {
    let mut parameters = ConnectionParameters::new(definitions);
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    let (address, query) = split_query(address, &parameters);
    let (authority, path) = address.split_once('/').unwrap_or((address, ""));
    let (user_info, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = user_info.split_once(':').unwrap_or((user_info, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(split_port).unzip();
    let has_invalid_port = ports
        .iter()
        .any(|port| !port.is_empty() && port.parse::<u16>().is_err());
    if has_invalid_port || (path.contains('@') && authority.contains(':')) {
        return Err(DriverError::from_cause(
            "the URL has no valid host and port; in a password or a database name, \
            write / as %2F and @ as %40",
        ));
    }

    for (name, value) in [
        ("user", user),
        ("password", password),
        ("host", &hosts.iter().join(",")),
        ("port", &ports.iter().join(",")),
        (path_name, path),
    ] {
        if !value.is_empty() {
            parameters.insert(name, decode_component(value));
        }
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let Some((name, value)) = pair.split_once('=') else {
            return Err(DriverError::from_cause(
                "a parameter of the URL has no `=`; in a value, write & as %26",
            ));
        };
        parameters.try_insert(&decode_component(name), &decode_component(value), url)?;
    }
    Ok(parameters)
}

/// As in libpq, a password may contain `?`. One that precedes a known parameter starts the query.
fn split_query<'u>(address: &'u str, parameters: &ConnectionParameters) -> (&'u str, &'u str) {
    let path_index = address.find('/').unwrap_or(address.len());
    let host_index = address[..path_index].find('@').unwrap_or(0);
    let query_index = address.match_indices('?').find_map(|(index, _)| {
        let first_pair = address[index + 1..].split_once('=');
        let is_known = first_pair.is_some_and(|(name, _)| parameters.resolve_name(name).is_some());
        (index >= host_index || is_known).then_some(index)
    });
    match query_index {
        Some(index) => (&address[..index], &address[index + 1..]),
        None => (address, ""),
    }
}

/// Also removes the brackets of an IPv6 address.
fn split_port(server: &str) -> (&str, &str) {
    let (host, port) = match server.rsplit_once(':') {
        Some(host_and_port) if !server.ends_with(']') => host_and_port,
        _ => (server, ""),
    };
    (host.trim_matches(['[', ']']), port)
}

fn decode_component(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFINITIONS: &[ParameterDefinition] = &[
        ParameterDefinition::new("user", None),
        ParameterDefinition::new("password", None),
        ParameterDefinition::new("sslmode", None),
    ];

    fn parse_text(url: &str) -> DriverResult<ConnectionParameters> {
        parse_url(url, "path", DEFINITIONS)
    }

    #[test]
    fn components_are_split_and_decoded() {
        let url = parse_text("postgres://ann:p%40s?s@[::1]:5433/shop?SSLMODE=require").unwrap();
        assert_eq!(url.get_user(), "ann");
        assert_eq!(url.get("password"), Some("p@s?s"));
        assert_eq!(url.get("host"), Some("::1"));
        assert_eq!(url.get_number::<u16>("port"), Ok(Some(5433)));
        assert_eq!(url.get("path"), Some("shop"));
        assert_eq!(url.get("sslmode"), Some("require"));
    }

    #[test]
    fn a_query_parameter_overrides_a_component() {
        let url = parse_text("postgres://ann@[::1]?user=bob@corp").unwrap();
        assert_eq!(url.get_user(), "bob@corp");
        assert_eq!(url.get("port"), None);
    }

    #[test]
    fn several_servers_become_lists() {
        let url = parse_text("postgres://one:1,[::1],three:3/shop").unwrap();
        assert_eq!(url.get("host"), Some("one,::1,three"));
        assert_eq!(url.get("port"), Some("1,,3"));
    }

    #[test]
    fn errors_do_not_quote_a_password() {
        for text in [
            "postgres://ann:s3/cret@host",
            "postgres://host?s3cret",
            "postgres://host?password=s3&cret=1",
            "postgres://ann:12/s3?cret=1@host",
        ] {
            let Err(DriverError::Failed(cause)) = parse_text(text) else {
                panic!("{text} was accepted");
            };
            assert!(!cause.contains("s3") && !cause.contains("cret"), "{cause}");
        }
    }
}
