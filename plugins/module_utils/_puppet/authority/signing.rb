# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Sign a CA's certificates and CRLs anew. OpenSSL keeps the bytes of all that is not set here, which matters: agents'
# certificates name their CA's serial and key id, and Java compares the encoding of names.

module NodeCert
  class Signer
    def initialize(certificate, key_path)
      @certificate = certificate
      @key = Pem.key(Files.read(key_path), nil)
      return if certificate.check_private_key(@key)

      raise Refusal, "#{key_path} is not the key of #{certificate.subject}."
    end

    # Without `serial`, only the dates change.
    def renew(old, dates, serial = nil)
      raise Refusal, "#{@certificate.subject} did not sign #{old.subject}." unless issued?(old)

      renewed = OpenSSL::X509::Certificate.new(old.to_der)
      renewed.serial = OpenSSL::BN.new(serial.to_s) if serial
      renewed.not_before, renewed.not_after = dates.map { |moment| Time.at(moment) }
      renewed.sign(@key, digest_of(old))
    end

    # The entries of `others` are added to the CRL's own.
    def renew_crl(old, others, dates)
      renewed = OpenSSL::X509::CRL.new(old.to_der)
      Signer.lacking(old, others).each { |entry| renewed.add_revoked(entry) }
      renewed.last_update, renewed.next_update = dates.map { |moment| Time.at(moment) }
      highest = ([old] + others).map { |crl| number_of(crl) }.compact.max
      renewed.extensions = old.extensions.map do |extension|
        next extension unless extension.oid == 'crlNumber'

        OpenSSL::X509::Extension.new('crlNumber', OpenSSL::ASN1::Integer.new(highest + 1).to_der, extension.critical?)
      end
      renewed.sign(@key, digest_of(old))
    end

    def issued?(item)
      Signer.issued?(@certificate, item)
    end

    def self.issued?(issuer, item)
      item.issuer.cmp(issuer.subject) == 0 && item.verify(issuer.public_key)
    rescue OpenSSL::OpenSSLError
      false
    end

    def self.lacking(crl, others)
      return [] if others.empty?

      listed = Hash[crl.revoked.map { |entry| [entry.serial.to_i, true] }]
      others.flat_map(&:revoked).reject { |entry| listed[entry.serial.to_i] }.uniq { |entry| entry.serial.to_i }
    end

    private

    # Today's systems neither make nor accept a signature over SHA-1.
    def digest_of(item)
      OpenSSL::Digest.new(item.signature_algorithm.upcase[/SHA(384|512)/] || 'SHA256')
    end

    def number_of(crl)
      extension = crl.extensions.find { |each| each.oid == 'crlNumber' }
      extension && OpenSSL::ASN1.decode(OpenSSL::ASN1.decode(extension.to_der).value.last.value).value.to_i
    end
  end

  # Change single blocks of a PEM file. Its other blocks, and the text between them, stay as they are.
  module Blocks
    TYPES = { 'CERTIFICATE' => OpenSSL::X509::Certificate, 'X509 CRL' => OpenSSL::X509::CRL }.freeze

    # The block returns what takes an item's place, or nil.
    def self.replace(text, kind)
      text.gsub(/-----BEGIN #{kind}-----[^-]*-----END #{kind}-----/) do |block|
        old = Pem.load(block, kind, TYPES[kind]).first
        replacement = yield(old)
        replacement && replacement.to_der != old.to_der ? replacement.to_pem.chomp : block
      end
    end

    # A file that was cut in its second block would otherwise pass for a whole one with a single block.
    def self.all(text, kind)
      items = Pem.load(text, kind, TYPES[kind])
      Pem.damaged("one of its #{kind} blocks is cut short") if text.scan("-----BEGIN #{kind}").size > items.size
      items
    end
  end
end
