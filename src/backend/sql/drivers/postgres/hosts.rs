//! The servers that the connection parameters list, each with its client configuration.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, LoadBalanceHosts};

use super::password_file::{PasswordKey, read_password};
use crate::backend::sql::drivers::driver::DriverResult;
use crate::backend::sql::drivers::parameters::ConnectionParameters;

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_KEEPALIVE_IDLE_SECONDS: u64 = 60;
/// Searched for the server's Unix socket if no host is given.
const SOCKET_DIRECTORIES: [&str; 2] = ["/var/run/postgresql", "/tmp"];

pub struct ServerHost {
    pub config: Config,
    pub is_unix_socket: bool,
}

/// One for each element of `host`, `hostaddr` and `port`, in the order of the connection attempts.
pub fn list_hosts(parameters: &ConnectionParameters) -> DriverResult<Vec<ServerHost>> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|name| {
        let list = parameters.get(name).into_iter();
        list.flat_map(|list| list.split(',')).collect_vec()
    });
    let host_count = names.len().max(addresses.len()).max(1);
    if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
        return Err(parameters.create_error("hostaddr", "must have one address for each host"));
    }
    if ports.len() > 1 && ports.len() != host_count {
        return Err(parameters.create_error("port", "must be one port, or one for each host"));
    }
    let mut common_config = build_common_config(parameters)?;
    let is_shuffled =
        parameters.get_choice("load_balance_hosts", &["disable", "random"])? == Some("random");
    if is_shuffled {
        common_config.load_balance_hosts(LoadBalanceHosts::Random);
    }
    let mut hosts = Vec::new();
    for index in 0..host_count {
        let port = get_element(&ports, if ports.len() == 1 { 0 } else { index })
            .map_or(Ok(DEFAULT_PORT), |port| port.trim().parse())
            .map_err(|_| parameters.create_error("port", "is not a valid number"))?;
        let address = get_element(&addresses, index);
        let name = get_element(&names, index)
            .or(address)
            .unwrap_or_else(|| find_default_host(port));
        let mut config = common_config.clone();
        config.host(name).port(port);
        if let Some(address) = address {
            let address: IpAddr = address
                .parse()
                .map_err(|_| parameters.create_error("hostaddr", "is not an IP address"))?;
            config.hostaddr(address);
        }
        if let Some(password) = find_password(parameters, name, port) {
            config.password(password);
        }
        let is_unix_socket = address.is_none() && name.starts_with('/');
        if is_unix_socket && parameters.get("requirepeer").is_some() {
            return Err(parameters.create_error("requirepeer", "is not supported"));
        }
        hosts.push(ServerHost {
            config,
            is_unix_socket,
        });
    }
    if is_shuffled {
        fastrand::shuffle(&mut hosts);
    }
    Ok(hosts)
}

/// An empty element selects the default.
fn get_element<'l>(list: &[&'l str], index: usize) -> Option<&'l str> {
    list.get(index).copied().filter(|text| !text.is_empty())
}

fn find_default_host(port: u16) -> &'static str {
    let socket_name = format!(".s.PGSQL.{port}");
    SOCKET_DIRECTORIES
        .into_iter()
        .find(|directory| Path::new(directory).join(&socket_name).exists())
        .unwrap_or("localhost")
}

fn find_password(parameters: &ConnectionParameters, host: &str, port: u16) -> Option<String> {
    if let Some(password) = parameters.get("password") {
        return Some(password.into());
    }
    let user = parameters.get_user();
    let mut key = PasswordKey {
        host,
        port,
        database: parameters.get("dbname").unwrap_or(&user),
        user: &user,
    };
    let path = parameters.get("passfile");
    let password = read_password(path, &key);
    if password.is_some() || !host.starts_with('/') {
        return password;
    }
    // The file may list a Unix socket by its directory or as `localhost`.
    key.host = "localhost";
    read_password(path, &key)
}

/// The settings that are the same for every host.
fn build_common_config(parameters: &ConnectionParameters) -> DriverResult<Config> {
    let user = parameters.get_user();
    let application_name = parameters
        .get("application_name")
        .or(parameters.get("fallback_application_name"));
    let channel_binding =
        match parameters.get_choice("channel_binding", &["disable", "prefer", "require"])? {
            Some("disable") => ChannelBinding::Disable,
            Some("require") => ChannelBinding::Require,
            _ => ChannelBinding::Prefer,
        };
    let mut config = Config::new();
    config
        .user(&user)
        .dbname(parameters.get("dbname").unwrap_or(&user))
        .application_name(application_name.unwrap_or("ilp"))
        .channel_binding(channel_binding);
    if let Some(options) = parameters.get("options") {
        config.options(options);
    }
    configure_tcp(parameters, &mut config)?;
    Ok(config)
}

fn configure_tcp(parameters: &ConnectionParameters, config: &mut Config) -> DriverResult<()> {
    let idle_seconds = get_positive_number(parameters, "keepalives_idle")?;
    config
        .keepalives(parameters.get_number::<i32>("keepalives")? != Some(0))
        .keepalives_idle(Duration::from_secs(
            idle_seconds.map_or(DEFAULT_KEEPALIVE_IDLE_SECONDS, u64::from),
        ));
    if let Some(seconds) = get_positive_number(parameters, "keepalives_interval")? {
        config.keepalives_interval(Duration::from_secs(seconds.into()));
    }
    if let Some(count) = get_positive_number(parameters, "keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds) = get_positive_number(parameters, "tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds.into()));
    }
    Ok(())
}

/// Zero or a negative number selects the default.
fn get_positive_number(parameters: &ConnectionParameters, name: &str) -> DriverResult<Option<u32>> {
    let number = parameters.get_number::<i32>(name)?;
    Ok(number.filter(|&number| number > 0).map(i32::unsigned_abs))
}
