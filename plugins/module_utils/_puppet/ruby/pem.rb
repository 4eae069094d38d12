# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Summaries of certificates, keys, requests and CRLs, as _node/x509.py makes them. The controller verifies them.

module NodeCert
  module Pem
    MAX_BLOCKS = 500
    ALT_NAMES = '2.5.29.17'.freeze
    EXTENSION_REQUESTS = %w[1.2.840.113549.1.9.14 1.3.6.1.4.1.311.2.1.14].freeze

    def self.sha256(bytes)
      OpenSSL::Digest.hexdigest('SHA256', bytes)
    end

    def self.base64(bytes)
      [bytes].pack('m0')
    end

    # Every whole block of a kind, as an object of that OpenSSL class. There is at least one.
    def self.load(text, kind, type)
      blocks = text.scan(/-----BEGIN ((?:[A-Z]+ )?#{kind})-----([^-]*)-----END \1-----/)
      damaged(text.strip.empty? ? 'it is empty' : "it holds no complete #{kind} block") if blocks.empty?
      damaged("it holds more than the limit of #{MAX_BLOCKS} #{kind} blocks") if blocks.size > MAX_BLOCKS
      blocks.map { |_label, body| type.new(body.unpack('m').first) }
    rescue OpenSSL::OpenSSLError
      damaged('it has an unexpected structure')
    end

    def self.damaged(reason)
      raise FileProblem.new('damaged', reason)
    end

    def self.certificates(text)
      load(text, 'CERTIFICATE', OpenSSL::X509::Certificate)
    end

    def self.crls(text)
      load(text, 'X509 CRL', OpenSSL::X509::CRL)
    end

    def self.encoded_certificates(text)
      certificates(text).map { |certificate| base64(certificate.to_der) }
    end

    def self.decode_certificate(encoded)
      OpenSSL::X509::Certificate.new(encoded.unpack('m').first)
    end

    # Without a password, OpenSSL would ask the terminal for one.
    def self.key(text, password)
      OpenSSL::PKey.read(text, password || 'no password')
    rescue OpenSSL::OpenSSLError, ArgumentError
      damaged('it is empty') if text.strip.empty?
      damaged('it holds no complete PRIVATE KEY block') unless text =~ /-----END [A-Z ]*PRIVATE KEY-----/
      damaged('it is encrypted, and there is no password for it') if text.include?('ENCRYPTED') && !password
      damaged(password ? 'OpenSSL cannot open it with its password' : 'OpenSSL cannot open it')
    end

    # Only through a certificate does every Ruby give the public half of every kind of key.
    def self.key_sha256(key)
      return sha256(key.public_to_der) if key.respond_to?(:public_to_der)

      holder = OpenSSL::X509::Request.new
      holder.public_key = key
      holder.sign(key, OpenSSL::Digest.new('SHA256'))
      sha256(OpenSSL::ASN1.decode(holder.to_der).value[0].value[2].to_der)
    end

    # What a request asks for. Its other attributes, the challenge password among them, stay behind.
    def self.request_summary(text)
      request = load(text, 'CERTIFICATE REQUEST', OpenSSL::X509::Request).first
      content = OpenSSL::ASN1.decode(request.to_der).value[0].value
      names = request.subject.to_a.select { |part| part[0] == 'CN' }.map { |part| part[1] }
      extensions = requested_extensions(content[3] ? content[3].value : [])
      alt_names = extensions.delete(ALT_NAMES)
      {
        'name' => names.size == 1 ? names.first : nil,
        'fingerprint' => sha256(request.to_der),
        'key_sha256' => sha256(content[2].to_der),
        'alt_names' => alt_names ? OpenSSL::ASN1.decode(alt_names).value.map { |name| alt_name(name) }.uniq.sort : [],
        'extensions' => Hash[extensions.map { |oid, value| [oid, extension_text(value)] }]
      }
    end

    def self.requested_extensions(attributes)
      lists = attributes.select { |attribute| EXTENSION_REQUESTS.include?(attribute.value[0].oid) }
      extensions = lists.flat_map { |attribute| attribute.value[1].value.flat_map(&:value) }
      Hash[extensions.map { |extension| [extension.value[0].oid, extension.value.last.value] }]
    end

    def self.alt_name(name)
      return "DNS:#{name.value}" if name.tag == 2
      return "IP:#{IPAddr.new_ntoh(name.value)}" if name.tag == 7

      "other:#{name.to_der.unpack('H*').first}"
    end

    # Puppet 3 wrote the bare text.
    def self.extension_text(value)
      inner = OpenSSL::ASN1.decode(value)
      [12, 19, 22].include?(inner.tag) ? inner.value : value
    rescue OpenSSL::OpenSSLError, TypeError
      value
    end

    def self.crl_summaries(text, serials)
      crls(text).map { |crl| crl_summary(crl, serials) }
    end

    def self.crl_summary(crl, serials)
      signed, signature = signed_part(crl.to_der)
      digest = crl.signature_algorithm.downcase[/sha(1|256|384|512)/]
      listed = {}
      crl.revoked.each do |entry|
        serial = entry.serial.to_i.to_s(16)
        listed[serial] = entry.time.to_i if serials.include?(serial)
      end
      {
        'issuer' => base64(crl.issuer.to_der),
        'this_update' => crl.last_update.to_i,
        'next_update' => crl.next_update && crl.next_update.to_i,
        'revoked' => listed.keys.sort,
        'digest_algorithm' => digest,
        'digest' => digest && OpenSSL::Digest.hexdigest(digest.upcase, signed),
        'signature' => base64(signature.value)
      }.merge(listed.empty? ? {} : { 'revoked_at' => listed })
    end

    # And its signature. Decoding that part would make several objects of each entry of a large CRL.
    def self.signed_part(der)
      OpenSSL::ASN1.traverse(der) do |depth, offset, header, length, *|
        next if depth == 0

        return der[offset, header + length], OpenSSL::ASN1.decode_all(der[(offset + header + length)..-1]).last
      end
    end
  end
end
