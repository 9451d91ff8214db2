//! Resolves libpq's parameters: from a URL or a keyword/value string, then from a service file, and
//! then from the environment.

use std::path::{Path, PathBuf};

use crate::backend::sql::drivers::driver::{DriverError, DriverResult};
use crate::backend::sql::drivers::parameters::{ConnectionParameters, ParameterDefinition};
use crate::backend::sql::drivers::url::parse_url;

/// Every parameter of libpq, and `schema`.
const DEFINITIONS: &[ParameterDefinition] = &[
    ParameterDefinition::new("schema", None),
    ParameterDefinition::new("host", Some("PGHOST")),
    ParameterDefinition::new("hostaddr", Some("PGHOSTADDR")),
    ParameterDefinition::new("port", Some("PGPORT")),
    ParameterDefinition::new("dbname", Some("PGDATABASE")),
    ParameterDefinition::new("user", Some("PGUSER")),
    ParameterDefinition::new("password", Some("PGPASSWORD")),
    ParameterDefinition::new("passfile", Some("PGPASSFILE")),
    ParameterDefinition::new("service", Some("PGSERVICE")),
    ParameterDefinition::new("servicefile", Some("PGSERVICEFILE")),
    ParameterDefinition::new("options", Some("PGOPTIONS")),
    ParameterDefinition::new("application_name", Some("PGAPPNAME")),
    ParameterDefinition::new("fallback_application_name", None),
    ParameterDefinition::new("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ParameterDefinition::new("keepalives", None),
    ParameterDefinition::new("keepalives_idle", None),
    ParameterDefinition::new("keepalives_interval", None),
    ParameterDefinition::new("keepalives_count", None),
    ParameterDefinition::new("tcp_user_timeout", None),
    ParameterDefinition::new("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ParameterDefinition::new("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ParameterDefinition::new("channel_binding", Some("PGCHANNELBINDING")),
    ParameterDefinition::new("ssl", None),
    ParameterDefinition::new("requiressl", Some("PGREQUIRESSL")),
    ParameterDefinition::new("sslmode", Some("PGSSLMODE")),
    ParameterDefinition::new("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ParameterDefinition::new("sslrootcert", Some("PGSSLROOTCERT")),
    ParameterDefinition::new("sslcrl", Some("PGSSLCRL")),
    ParameterDefinition::new("sslcert", Some("PGSSLCERT")),
    ParameterDefinition::new("sslkey", Some("PGSSLKEY")),
    ParameterDefinition::new("sslcertmode", Some("PGSSLCERTMODE")),
    ParameterDefinition::new("sslsni", Some("PGSSLSNI")),
    ParameterDefinition::new("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ParameterDefinition::new("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION")),
    // These are refused, for some values or where they would apply.
    ParameterDefinition::new("gssencmode", Some("PGGSSENCMODE")),
    ParameterDefinition::new("replication", None),
    ParameterDefinition::new("min_protocol_version", Some("PGMINPROTOCOLVERSION")),
    ParameterDefinition::new("requirepeer", Some("PGREQUIREPEER")),
    ParameterDefinition::new("require_auth", Some("PGREQUIREAUTH")),
    ParameterDefinition::new("sslcrldir", Some("PGSSLCRLDIR")),
    ParameterDefinition::new("sslpassword", None),
    ParameterDefinition::new("sslkeylogfile", None),
    ParameterDefinition::new("scram_client_key", None),
    ParameterDefinition::new("scram_server_key", None),
    ParameterDefinition::new("oauth_issuer", None),
    ParameterDefinition::new("oauth_client_id", None),
    ParameterDefinition::new("oauth_client_secret", None),
    ParameterDefinition::new("oauth_scope", None),
    // No value of these changes a session: text is decoded to Unicode, protocol 3.0 is the lowest
    // maximum, servers do not compress, and a request for GSSAPI authentication is an error.
    ParameterDefinition::new("client_encoding", Some("PGCLIENTENCODING")),
    ParameterDefinition::new("max_protocol_version", Some("PGMAXPROTOCOLVERSION")),
    ParameterDefinition::new("sslcompression", Some("PGSSLCOMPRESSION")),
    ParameterDefinition::new("krbsrvname", Some("PGKRBSRVNAME")),
    ParameterDefinition::new("gsslib", Some("PGGSSLIB")),
    ParameterDefinition::new("gssdelegation", Some("PGGSSDELEGATION")),
];

const UNSUPPORTED_PARAMETERS: [&str; 8] = [
    "require_auth",
    "sslkeylogfile",
    "scram_client_key",
    "scram_server_key",
    "oauth_issuer",
    "oauth_client_id",
    "oauth_client_secret",
    "oauth_scope",
];

/// Where Debian's libpq looks for `pg_service.conf`, unless `PGSYSCONFDIR` is set.
const SYSTEM_CONFIG_DIRECTORY: &str = "/etc/postgresql-common";

/// Whether `input` starts with `keyword=`. A path such as `user=7/orders.csv` does too, so its first
/// component must not exist.
pub fn is_keyword_string(input: &str) -> bool {
    let parameters = ConnectionParameters::new(DEFINITIONS);
    let mut components = Path::new(input).iter();
    input
        .split_once('=')
        .is_some_and(|(name, _)| parameters.resolve_name(name.trim()).is_some())
        && components
            .next()
            .is_some_and(|first| !Path::new(first).exists())
}

pub fn resolve_parameters(connection_string: &str) -> DriverResult<ConnectionParameters> {
    let mut parameters = if is_keyword_string(connection_string) {
        parse_keyword_string(connection_string)?
    } else {
        parse_url(connection_string, "dbname", DEFINITIONS)?
    };
    expand_ssl_aliases(&mut parameters)?;
    let mut environment = ConnectionParameters::new(DEFINITIONS);
    environment.add_environment_defaults();
    expand_ssl_aliases(&mut environment)?;
    if let Some(service) = parameters.get("service").or(environment.get("service")) {
        let user_path = parameters
            .get("servicefile")
            .or(environment.get("servicefile"));
        let Some(service_parameters) = read_service(service, user_path)? else {
            return Err(parameters.create_error("service", "is not defined in a service file"));
        };
        parameters.add_defaults(service_parameters);
        expand_ssl_aliases(&mut parameters)?;
    }
    parameters.add_defaults(environment);
    reject_unsupported(&parameters)?;
    Ok(parameters)
}

/// `ssl=true` and `requiressl=1` mean `sslmode=require`.
fn expand_ssl_aliases(parameters: &mut ConnectionParameters) -> DriverResult<()> {
    let requires_tls = parameters.get_choice("ssl", &["true"])?.is_some()
        || parameters.get_choice("requiressl", &["0", "1"])? == Some("1");
    if requires_tls && parameters.get("sslmode").is_none() {
        parameters.insert("sslmode", "require");
    }
    Ok(())
}

fn reject_unsupported(parameters: &ConnectionParameters) -> DriverResult<()> {
    parameters.get_choice("gssencmode", &["disable", "prefer"])?;
    parameters.get_choice("replication", &["false", "off", "no", "0"])?;
    parameters.get_choice("min_protocol_version", &["3.0"])?;
    match UNSUPPORTED_PARAMETERS
        .into_iter()
        .find(|name| parameters.get(name).is_some())
    {
        Some(name) => Err(parameters.create_error(name, "is not supported")),
        None => Ok(()),
    }
}

fn parse_keyword_string(text: &str) -> DriverResult<ConnectionParameters> {
    let mut parameters = ConnectionParameters::new(DEFINITIONS);
    let mut remainder = text.trim_ascii_start();
    while !remainder.is_empty() {
        let Some((name, after_name)) = remainder
            .split_once('=')
            .filter(|(name, _)| !name.trim_ascii_end().contains(' '))
        else {
            return Err(DriverError::from_cause(
                "a keyword has no `=`; put a value that contains spaces in single quotes",
            ));
        };
        remainder = after_name.trim_ascii_start();
        let value = take_value(&mut remainder)?;
        parameters.try_insert(name.trim_ascii_end(), &value, text)?;
        remainder = remainder.trim_ascii_start();
    }
    Ok(parameters)
}

/// Removes a value from the start of `remainder`. A backslash escapes the next character.
fn take_value(remainder: &mut &str) -> DriverResult<String> {
    let is_quoted = remainder.starts_with('\'');
    let mut characters = remainder[usize::from(is_quoted)..].chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            None if is_quoted => {
                return Err(DriverError::from_cause("a value has no closing quote"));
            }
            None => break,
            Some('\'') if is_quoted => break,
            Some(character) if character.is_ascii_whitespace() && !is_quoted => break,
            Some('\\') => value.extend(characters.next()),
            Some(character) => value.push(character),
        }
    }
    *remainder = characters.as_str();
    Ok(value)
}

pub fn find_home_file(relative_path: &str) -> Option<PathBuf> {
    let path = std::env::home_dir()?.join(relative_path);
    path.is_file().then_some(path)
}

/// The section `service` of the user's service file, or else of the system's.
fn read_service(
    service: &str,
    user_path: Option<&str>,
) -> DriverResult<Option<ConnectionParameters>> {
    let user_path = user_path
        .map(PathBuf::from)
        .or_else(|| find_home_file(".pg_service.conf"));
    let directory = std::env::var_os("PGSYSCONFDIR").unwrap_or(SYSTEM_CONFIG_DIRECTORY.into());
    let system_path = Path::new(&directory).join("pg_service.conf");
    let system_path = system_path.is_file().then_some(system_path);
    for path in user_path.into_iter().chain(system_path) {
        let contents = std::fs::read_to_string(&path).map_err(|error| {
            let name = path.display();
            DriverError::Failed(format!("cannot read the service file {name}: {error}"))
        })?;
        if let Some(parameters) = parse_service(service, &contents)? {
            return Ok(Some(parameters));
        }
    }
    Ok(None)
}

fn parse_service(service: &str, contents: &str) -> DriverResult<Option<ConnectionParameters>> {
    let header = format!("[{service}]");
    let mut lines = contents
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    if !lines.any(|line| line.starts_with(&header)) {
        return Ok(None);
    }
    let mut parameters = ConnectionParameters::new(DEFINITIONS);
    for line in lines.take_while(|line| !line.starts_with('[')) {
        let Some((name, value)) = line.split_once('=') else {
            return Err(parameters.create_error("service", "has a line without `=`"));
        };
        // The first occurrence of a name takes precedence.
        if parameters.get(name).is_none() {
            parameters.try_insert(name, value, line)?;
        }
    }
    Ok(Some(parameters))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keyword_values_may_be_quoted_escaped_or_empty() {
        let text = r" user = ann password='a \'b\\' dbname=my\ shop host='' port=1";
        let parameters = parse_keyword_string(text).unwrap();
        let values =
            ["user", "password", "dbname", "host", "port"].map(|name| parameters.get(name));
        let expected = [
            Some("ann"),
            Some(r"a 'b\"),
            Some("my shop"),
            None,
            Some("1"),
        ];
        assert_eq!(values, expected);
    }

    #[test]
    fn a_service_is_one_section_of_its_file() {
        let contents = "[one]\nport=1\n\n[two]\n# note\nport=2\n[three]\nuser=bob";
        let parameters = parse_service("two", contents).unwrap().unwrap();
        assert_eq!(parameters.get("port"), Some("2"));
        assert_eq!(parameters.get("user"), None);
        assert!(parse_service("four", contents).unwrap().is_none());
    }
}
