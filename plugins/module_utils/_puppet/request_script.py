# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The Ruby that makes an agent's key and request, on every platform.

`puppet ssl` cannot make a request without sending it, so a failure would show only after the old certificate is
revoked. It also stalls for 30 s on TLS 1.3, and does not exist before Puppet 6. The agent's own Ruby and OpenSSL have
none of these faults. The script reads JSON on standard input, prints key and request, and is written for Ruby 1.8.
"""

from __future__ import annotations

REQUEST_SCRIPT = r"""
require 'openssl'
require 'yaml'
include OpenSSL

def custom_attributes(path)
  return {} unless path && File.exist?(path)
  text = File.open(path, 'rb') { |file| file.read }
  text = text.force_encoding('UTF-8').sub(/\A\uFEFF/, '') if text.respond_to?(:force_encoding)
  document = YAML.respond_to?(:safe_load) ? YAML.safe_load(text) : YAML.load(text)
  (document || {})['custom_attributes'] || {}
rescue StandardError, SyntaxError => error
  abort "#{path} cannot be read (#{error.class})"
end

begin
  STDIN.set_encoding('UTF-8') if STDIN.respond_to?(:set_encoding)
  order = YAML.load(STDIN.read)
  key = order['key_type'] == 'ec' ? PKey::EC.generate(order['named_curve']) : PKey::RSA.new(order['keylength'])
  request = X509::Request.new
  request.version = 0
  request.subject = X509::Name.new([['CN', order['name']]])
  request.public_key = key
  custom_attributes(order['csr_attributes']).each do |oid, value|
    oid = order['short_names'].fetch(oid.to_s, oid.to_s)
    if %w[extReq msExtReq 1.2.840.113549.1.9.14 1.3.6.1.4.1.311.2.1.14].include?(oid)
      abort "#{order['csr_attributes']} has the reserved attribute #{oid}"
    end
    request.add_attribute(X509::Attribute.new(oid, ASN1::Set.new([ASN1::PrintableString.new(value.to_s)])))
  end
  extensions = order['extensions'].map do |oid, value|
    X509::Extension.new(oid, order['bare_facts'] ? value : ASN1::UTF8String.new(value).to_der, false)
  end
  unless order['alt_names'].empty?
    names = (order['alt_names'] + ['DNS:' + order['name']]).uniq.join(', ')
    extensions << X509::ExtensionFactory.new.create_extension('subjectAltName', names, false)
  end
  request.add_attribute(X509::Attribute.new('extReq', ASN1::Set([ASN1::Sequence(extensions)]))) unless extensions.empty?
  request.sign(key, OpenSSL::Digest.new('SHA256'))
  # In text mode, as the agent reads it.
  password = File.exist?(order['passfile']) ? File.read(order['passfile']) : nil
  print(password ? key.export(Cipher.new('AES-128-CBC'), password) : key.to_pem, request.to_pem)
rescue StandardError => error
  abort "#{error.class}: #{error.message}"
end
"""
