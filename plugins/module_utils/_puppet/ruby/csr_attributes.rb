# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# What csr_attributes.yaml would put into the agent's request.

module NodeCert
  class CsrAttributes
    def initialize(settings)
      @settings = settings
    end

    # Custom attributes, which hold the challenge password, are never returned.
    def extension_requests
      attributes = read_attributes
      return { 'state' => 'missing', 'problem' => nil, 'extensions' => {}, 'has_custom_attributes' => false } unless attributes

      attributes.custom_attributes.each_key { |name| oid_of(name, 'custom_attributes') }
      extensions = attributes.extension_requests.map { |name, value| [oid_of(name, 'extension_requests'), value.to_s] }
      { 'state' => 'ok', 'problem' => nil, 'extensions' => Hash[extensions],
        'has_custom_attributes' => !attributes.custom_attributes.empty? }
    rescue StandardError, SyntaxError => e
      # A parser's message may quote the file.
      reason = e.is_a?(Refusal) || e.is_a?(FileProblem) ? e.message : attributes_problem(e)
      { 'state' => 'invalid', 'problem' => reason, 'extensions' => {}, 'has_custom_attributes' => false }
    end

    private

    def read_attributes
      path = @settings['csr_attributes']
      return nil unless path && Files.read_if_there(path)

      require 'puppet/ssl/certificate_request_attributes'
      require 'puppet/ssl/oids'
      oids = Puppet::SSL::Oids
      oids.register_puppet_oids if oids.respond_to?(:register_puppet_oids)
      Puppet::SSL::CertificateRequestAttributes.new(path).tap(&:load)
    end

    def oid_of(name, section)
      OpenSSL::ASN1::ObjectId.new(name.to_s).oid
    rescue OpenSSL::OpenSSLError
      # A misplaced line could put a secret where a name belongs.
      shown = name.to_s =~ /\App_\w{1,40}\z/ ? name : 'a key'
      raise Refusal, "#{@settings['csr_attributes']}: #{shown} under #{section} is no known name or OID"
    end

    def attributes_problem(error)
      line = error.message[/at line (\d+) column \d+\z/, 1]
      return "#{@settings['csr_attributes']}: line #{line} is not valid YAML" if line

      "#{@settings['csr_attributes']} must hold only the mappings custom_attributes and extension_requests, of plain values"
    end
  end
end
