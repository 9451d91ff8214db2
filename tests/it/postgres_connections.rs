//! libpq's connection parameters and certificate rules, against a mock server on loopback.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::*;

const SSL_REQUEST: [u8; 4] = [4, 210, 22, 47];
/// The mock server ends each login with one of these errors.
const TLS_SESSION: &str = "reached the login with TLS";
const PLAINTEXT_SESSION: &str = "reached the login in plaintext";

/// `server.crt` and `chained.crt` have version 1 and only a common name. `forged.crt` is signed by
/// a certificate that is no authority, and `revoked.crl` lists `modern.crt`.
const CREATE_CERTIFICATES: &str = r#"set -e
openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out server.key
for name in root other middle; do openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out $name.key; done
for name in root other; do openssl req -x509 -key $name.key -subj /CN=root -out $name.crt; done
echo 'basicConstraints=critical,CA:true' >authority.ext
echo 'subjectAltName=IP:127.0.0.1,DNS:db.invalid' >modern.ext
sign() { openssl req -new -key $2.key -subj /CN=$3 | openssl x509 -req -CA $4.crt -CAkey $5.key -CAcreateserial -out $1.crt $6; }
sign middle middle middle root root '-extfile authority.ext'
sign server server localhost root root
sign chained server localhost middle middle
sign expired server localhost root root '-days -1'
sign modern server localhost root root '-extfile modern.ext'
sign forged server 127.0.0.1 server server
cat middle.crt >>chained.crt
cat server.crt >>forged.crt
printf '[ca]\ndefault_ca=c\n[c]\ndatabase=index\ncrlnumber=number\ndefault_md=sha256\ndefault_crl_days=2\n' >ca.cnf
: >index; echo 01 >number
run_ca() { openssl ca -config ca.cnf -cert root.crt -keyfile root.key "$@"; }
run_ca -gencrl -out empty.crl; run_ca -revoke modern.crt; run_ca -gencrl -out revoked.crl"#;

fn read_startup_packet(stream: &mut impl Read) -> std::io::Result<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut packet = vec![0; u32::from_be_bytes(length) as usize - length.len()];
    stream.read_exact(&mut packet)?;
    Ok(packet)
}

fn send_error(stream: &mut impl Write, message: &str) -> std::io::Result<()> {
    let fields = format!("SFATAL\0C3D000\0M{message}\0\0");
    let length = (fields.len() as u32 + 4).to_be_bytes();
    stream.write_all(&[b"E", &length[..], fields.as_bytes()].concat())?;
    stream.flush()
}

/// Without `config`, the server offers TLS and then fails the handshake.
fn serve_login(mut stream: TcpStream, config: Option<Arc<ServerConfig>>) -> std::io::Result<()> {
    if read_startup_packet(&mut stream)? != SSL_REQUEST {
        return send_error(&mut stream, PLAINTEXT_SESSION);
    }
    stream.write_all(b"S")?;
    let Some(config) = config else {
        return Ok(());
    };
    let mut stream = StreamOwned::new(ServerConnection::new(config).unwrap(), stream);
    read_startup_packet(&mut stream)?;
    send_error(&mut stream, TLS_SESSION)
}

/// Returns the port.
fn start_server(config: Option<Arc<ServerConfig>>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            _ = serve_login(stream.unwrap(), config.clone());
        }
    });
    port
}

#[allow(deprecated, reason = "the crate builds only the ring provider")]
fn create_server_config(chain_path: PathBuf, key_path: PathBuf) -> Arc<ServerConfig> {
    let provider = rustls::crypto::ring::default_provider();
    let chain = CertificateDer::pem_file_iter(chain_path).unwrap();
    let key = PrivateKeyDer::from_pem_file(key_path).unwrap();
    let key = provider.key_provider.load_private_key(key).unwrap();
    let identity = CertifiedKey::new(chain.map(Result::unwrap).collect(), key);
    let config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    Arc::new(config)
}

/// Returns the error of `ilp schema`, whose home directory is `directory`.
fn connect_with(directory: &TestDirectory, input: &str, variables: &[(&str, &str)]) -> String {
    let output = directory
        .build_command(ILP_BINARY, &["schema", input])
        .env("HOME", directory.get_path(""))
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
#[ignore = "needs OpenSSL"]
fn certificates_are_verified_as_in_libpq() {
    let directory = TestDirectory::new();
    directory.run_shell(CREATE_CERTIFICATES).expect_success();
    let trusted = "sslmode=verify-full sslrootcert=root.crt";
    for (name, options, expected) in [
        ("server", "sslmode=require sslrootcert=''", TLS_SESSION),
        ("server", "ssl_max_protocol_version=TLSv1.2", TLS_SESSION),
        ("server", "", TLS_SESSION),
        ("chained", "", TLS_SESSION),
        ("server", "host=127.0.0.1", "not valid for name"),
        ("server", "host=127.0.0.1 sslmode=verify-ca", TLS_SESSION),
        ("server", "sslrootcert=''", "`sslrootcert`"),
        ("server", "sslrootcert=other.crt", "UnknownIssuer"),
        (
            "server",
            "sslmode=require sslrootcert=other.crt",
            "UnknownIssuer",
        ),
        ("server", "sslrootcert=server.crt", "UnknownIssuer"),
        ("chained", "sslrootcert=middle.crt", "UnknownIssuer"),
        ("forged", "host=127.0.0.1", "UnknownIssuer"),
        ("expired", "", "Expired"),
        ("modern", "", "not valid for name"),
        (
            "modern",
            "sslmode=verify-ca sslrootcert=other.crt",
            "invalid peer",
        ),
        ("modern", "host=127.0.0.1 sslcrl=empty.crl", TLS_SESSION),
        ("modern", "sslmode=verify-ca sslcrl=revoked.crl", "Revoked"),
    ] {
        let port = start_server(Some(create_server_config(
            directory.get_path(&format!("{name}.crt")),
            directory.get_path("server.key"),
        )));
        let input = format!("host=localhost hostaddr=127.0.0.1 port={port} {trusted} {options}");
        assert_contains(&connect_with(&directory, &input, &[]), &[expected]);
    }
}

#[test]
fn only_an_optional_mode_falls_back_to_plaintext() {
    let directory = TestDirectory::new();
    let url = format!("postgres://127.0.0.1:{}/shop", start_server(None));
    for (variable, value, is_plaintext) in [
        ("PGSSLMODE", "prefer", true),
        ("PGSSLMODE", "allow", true),
        ("PGSSLMODE", "require", false),
        ("PGREQUIRESSL", "1", false),
    ] {
        let error = connect_with(&directory, &url, &[(variable, value)]);
        assert_eq!(error.contains(PLAINTEXT_SESSION), is_plaintext, "{error}");
    }
}

#[test]
fn a_service_supplies_parameters_before_the_environment() {
    let services = format!(
        "[shop]\nhost=127.0.0.1\nport={}\nsslmode=disable",
        start_server(None)
    );
    let directory = TestDirectory::with_files(&[(".pg_service.conf", &services)]);
    let error = connect_with(&directory, "service=shop", &[("PGSSLMODE", "require")]);
    assert_contains(&error, &[PLAINTEXT_SESSION]);
}

#[test]
fn unsupported_parameters_are_refused_by_name() {
    let directory = TestDirectory::new();
    let input = format!("host=127.0.0.1 port={}", start_server(None));
    for (variable, value) in [
        ("PGGSSENCMODE", "require"),
        ("PGREQUIREAUTH", "scram-sha-256"),
        ("PGSSLCERTMODE", "require"),
        ("PGCHANNELBINDING", "always"),
    ] {
        assert_contains(
            &connect_with(&directory, &input, &[(variable, value)]),
            &[variable],
        );
    }
    let error = connect_with(&directory, &format!("{input} sslmod=require"), &[]);
    assert_contains(&error, &["unknown parameter `sslmod`", "`sslmode`"]);
}

#[test]
fn no_error_shows_a_part_of_the_password() {
    let directory = TestDirectory::new();
    let port = start_server(None);
    for password in [
        "s3cret",
        "'my s3cret'",
        "my s3cret",
        "my s3cret=1",
        "'s3cret",
    ] {
        let input = format!("host=127.0.0.1 port={port} password = {password}");
        let error = connect_with(&directory, &input, &[]);
        assert!(!error.contains("s3cret"), "{error}");
        let output = directory.run_ilp(&["learn", &get_kb_path("shop"), "--target", &input]);
        assert!(!output.expect_failure().contains("s3cret"));
    }
}

#[test]
fn the_timeout_ends_a_wait_for_a_stalled_server() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    for scheme in ["postgres", "trino"] {
        let address = listener.local_addr().unwrap();
        let command = format!("learn {scheme}://{address}/a/b --target label --timeout 0.2");
        let start_time = Instant::now();
        let error = TestDirectory::new().run_line(&command).expect_failure();
        assert_contains(&error, &["time limit"]);
        assert!(start_time.elapsed() < Duration::from_secs(15));
    }
}
