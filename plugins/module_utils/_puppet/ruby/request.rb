# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Make the agent's key and request.
#
# `puppet ssl` cannot make a request without sending it, so a failure would show only after the old certificate is
# revoked. It also stalls for 30 s on TLS 1.3, and does not exist before Puppet 6.

module NodeCert
  class Request
    RESERVED = %w[extReq msExtReq].concat(Pem::EXTENSION_REQUESTS).freeze
    AUTO_RENEW = '1.3.6.1.4.1.34380.1.3.2'.freeze

    def initialize(order, bare_facts)
      @order = order
      @settings = order['settings']
      @bare_facts = bare_facts
    end

    # Returns the key, the digest of its public half, and the request.
    def make
      key = new_key
      request = OpenSSL::X509::Request.new
      request.version = 0
      request.subject = OpenSSL::X509::Name.new([['CN', @settings['certname']]])
      request.public_key = key
      attributes.each { |attribute| request.add_attribute(attribute) }
      request.sign(key, OpenSSL::Digest.new('SHA256'))
      password = Files.password(@settings['passfile'])
      [password ? key.export(OpenSSL::Cipher.new('AES-128-CBC'), password) : key.to_pem, Pem.key_sha256(key), request.to_pem]
    end

    private

    def new_key
      return OpenSSL::PKey::EC.generate(@settings['named_curve']) if @settings['key_type'] == 'ec'

      OpenSSL::PKey::RSA.new(@settings['keylength'])
    end

    def attributes
      custom = @order['hand_over'] ? {} : custom_attributes
      # With this, a server that renews certificates issues a short one, as it would to the agent itself.
      custom[AUTO_RENEW] = 'true' if @settings['hostcert_renewal_interval'] > 0
      listed = custom.map { |oid, value| attribute(oid, OpenSSL::ASN1::PrintableString.new(value)) }
      listed << attribute('extReq', OpenSSL::ASN1::Sequence.new(extensions)) unless extensions.empty?
      listed
    end

    def attribute(oid, value)
      OpenSSL::X509::Attribute.new(oid, OpenSSL::ASN1::Set.new([value]))
    end

    def custom_attributes
      pairs = (read_attributes['custom_attributes'] || {}).map do |name, value|
        raise Refusal, "#{@settings['csr_attributes']} has the reserved attribute #{name}." if RESERVED.include?(name.to_s)

        [@order['short_names'].fetch(name.to_s, name.to_s), value.to_s]
      end
      Hash[pairs]
    end

    # The agent's own library has accepted the file, when the node was examined.
    def read_attributes
      require 'yaml'
      text = Files.read_if_there(@settings['csr_attributes']).to_s.force_encoding('UTF-8').sub(/\A\uFEFF/, '')
      (YAML.respond_to?(:unsafe_load) ? YAML.load(text, :aliases => true) : YAML.load(text)) || {}
    rescue StandardError, SyntaxError => e
      raise Refusal, "#{@settings['csr_attributes']} cannot be read (#{e.class})."
    end

    def extensions
      identity = @order['identity']
      listed = identity['extensions'].map do |oid, value|
        OpenSSL::X509::Extension.new(oid, @bare_facts ? value : OpenSSL::ASN1::UTF8String.new(value).to_der, false)
      end
      return listed if identity['alt_names'].empty?

      names = (identity['alt_names'] + ["DNS:#{@settings['certname']}"]).uniq.join(', ')
      listed << OpenSSL::X509::ExtensionFactory.new.create_extension('subjectAltName', names, false)
    end
  end
end
