# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# A Puppet CA's public records, as ca_reader.py reads them. The controller hands in the dialects of ca_dialect.py.

module NodeCert
  def self.escape(text)
    text.gsub(/[^A-Za-z0-9_.~-]/) { |letter| letter.bytes.map { |byte| format('%%%02X', byte) }.join }
  end

  class Ca
    STATES = { 404 => 'missing', 401 => 'denied', 403 => 'denied' }.freeze

    attr_reader :session, :dialect, :time, :bundle

    def initialize(session, dialects)
      @session = session
      reply = find_dialect(dialects)
      @time = reply.time
      @bundle = record('its own certificate', reply, 'certificates') { |text| Pem.encoded_certificates(text) }
      @bundle['sha256'] = Pem.sha256(reply.body)
    end

    def get(kind, name, limit = Files::MIB)
      session.request('GET', path(kind, name), { 'Accept' => dialect['pem_type'] }, '', limit)
    end

    def certificate(name)
      read('certificate', name, 'certificates') { |text| Pem.encoded_certificates(text).first(1) }
    end

    def request(name)
      read('certificate_request', name, 'request') { |text| Pem.request_summary(text) }
    end

    def crl(serials)
      read('certificate_revocation_list', 'ca', 'crls', Files::CRL_LIMIT) { |text| Pem.crl_summaries(text, serials) }
    end

    def submit(name, request)
      headers = { 'Content-Type' => 'text/plain', 'Accept' => dialect['pem_type'] }
      session.request('PUT', path('certificate_request', name), headers, request)
    end

    private

    def path(kind, name)
      query = dialect['query'].empty? ? '' : "?#{dialect['query']}"
      "#{dialect['ca_prefix']}/#{kind}/#{NodeCert.escape(name)}#{query}"
    end

    # If no dialect fits, the first answer counts.
    def find_dialect(dialects)
      @dialect = dialects['current']
      first = get('certificate', 'ca')
      dialects['older'].fetch(first.status.to_s, []).each do |older|
        @dialect = older
        reply = get('certificate', 'ca')
        return reply if reply.status == 200
      end
      @dialect = dialects['current']
      first
    end

    # After one timeout the others are not sat out too.
    def read(kind, name, field, limit = Files::MIB, &parse)
      raise @lost if @lost

      record("#{kind}/#{name}", get(kind, name, limit), field, &parse)
    rescue ConnectionProblem => e
      @lost = e
      { 'state' => 'failed', 'problem' => "asked for #{kind}/#{name}, #{e.message}", field => nil }
    end

    def record(what, reply, field)
      return { 'state' => 'present', 'problem' => nil, field => yield(reply.body) } if reply.status == 200

      problem = "asked for #{what}, it answered HTTP #{reply.status}"
      { 'state' => STATES.fetch(reply.status, 'failed'), 'problem' => problem, field => nil }
    rescue FileProblem => e
      { 'state' => 'failed', 'problem' => "its answer for #{what} is unusable: #{e.message}", field => nil }
    end
  end
end
